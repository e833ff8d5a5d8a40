"""What can be learnt of a measurement before it is restored: its noise, compression and blur."""
