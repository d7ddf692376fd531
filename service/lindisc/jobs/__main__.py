import gc

gc.disable()  # Imports make no garbage, and collecting would slow the start.

from lindisc.jobs.process import main  # noqa: E402

main()
