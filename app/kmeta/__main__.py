from kmeta.cli import main

main()
