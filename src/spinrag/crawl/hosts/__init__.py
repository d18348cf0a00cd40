"""What a worker keeps for each host: its queue, its throttle and its cached robots.txt."""
