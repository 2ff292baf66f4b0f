"""Community dynamics (Niu, Elsisy, Derzsy and Szymanski 2019), and forecasts of counts."""
