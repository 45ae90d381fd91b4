"""From files and folders to screened rounds, with a report."""
