"""What every part needs: inputs, peers, processes, the browser and the table."""
