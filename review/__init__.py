"""The review loop: queue, verdicts, audit, field checks, labels and fine-tuning."""
