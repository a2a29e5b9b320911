from proofcrew.cli.main import main

main()
