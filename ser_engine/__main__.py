from ser_engine.cli import main

main()
