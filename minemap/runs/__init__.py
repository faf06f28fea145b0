"""What surrounds any job: its output folder, its log and its Trainer."""
