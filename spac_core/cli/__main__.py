from spac_core.cli import main

main()
