"""An analysis in each format. Every module has `render(analysis)`."""
