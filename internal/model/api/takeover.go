package api

import "github.com/swell-io/swell/internal/model/object"

// TakeoverRecord is the ConfigMap that says when Swell took the hub over from Karmada, and what the
// operator has accepted since. It is never propagated.
var TakeoverRecord = object.Key{Kind: object.Kind{Kind: "ConfigMap"}, Namespace: "kube-system", Name: "swell-takeover"}

// TakeoverLabel is on that ConfigMap, so that a bridge which may only list can find it.
const TakeoverLabel = "swell.io/takeover"
