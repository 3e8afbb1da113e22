"""What every layer uses: errors, seeds, arrays, parallel work, files and templates."""
