image: store:1
