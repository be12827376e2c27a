"""Groups of patients: choosing them, comparing them, and looking at one."""
