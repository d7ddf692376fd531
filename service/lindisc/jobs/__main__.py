from lindisc.jobs.process import main

main()
