from qpp_search._cli.main import main

main(prog_name="qpp-search")
