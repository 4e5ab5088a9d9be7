"""Questions and their answers: what the writer and the judge are asked, and how replies are read."""
