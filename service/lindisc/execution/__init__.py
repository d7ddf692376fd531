"""What a job works with: its context, its memory plan and a cluster."""
