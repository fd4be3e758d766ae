from sufo_core.cli import main

raise SystemExit(main())
