package api

import "github.com/swell-io/swell/internal/model/object"

// ConsoleLocation is the hub's ConfigMap that tells commands where the console is.
// Every authenticated user may read it.
var ConsoleLocation = object.Key{Kind: object.Kind{Kind: "ConfigMap"}, Namespace: "kube-public", Name: "swell-console"}

// The keys of ConsoleLocation: the console's URL and, unless it is a public one, the authority of its certificate.
const (
	ConsoleURLKey = "url"
	ConsoleCAKey  = "ca.crt"
)
