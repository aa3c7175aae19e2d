from samestep.cli.app import main

main()
