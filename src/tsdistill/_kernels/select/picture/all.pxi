# Methods that keep the look of a series.
