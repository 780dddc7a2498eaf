"""The one calculation behind timesheets, previews and statements."""
