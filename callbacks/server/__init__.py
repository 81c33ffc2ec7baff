"""What the web server does besides answering the page's callbacks."""
