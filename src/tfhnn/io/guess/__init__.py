"""All that is guessed about a file's layout. A guess only proposes: `io.checks` can stop it."""
