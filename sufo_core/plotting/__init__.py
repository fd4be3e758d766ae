"""Result tables in, plotly figures out."""
