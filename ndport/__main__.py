from ndport.cli.main import main

main()
