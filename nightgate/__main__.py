from nightgate.app import main

main()
