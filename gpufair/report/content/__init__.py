"""What the page shows: which sentences, tables and figures stand in each section."""
