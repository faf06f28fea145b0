"""From open files to what models consume."""
