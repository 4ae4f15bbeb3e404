"""What a competent user would write without sedlite. Each module imports only what that user would."""
