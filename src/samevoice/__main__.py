from samevoice.cli import main

main()
