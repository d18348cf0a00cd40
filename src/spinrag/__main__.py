from spinrag.cli import main

main()
