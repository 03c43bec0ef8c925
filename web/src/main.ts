document.title = "heapcensus";
