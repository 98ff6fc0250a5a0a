from qpp_search.cli.main import main

main(prog_name="qpp-search")
