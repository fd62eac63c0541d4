from tokokita_assets.cli.app import main

main()
