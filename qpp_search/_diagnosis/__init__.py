"""`diagnose`: tries troubled queries on the live index, and names one cause and action for each."""
