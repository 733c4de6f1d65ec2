// Package conformance checks a running Swell from outside against what Karmada does.
//
// A case is a list of steps, each a list of changes to the hub. After every step the hub must come
// to hold what Karmada's held after the same steps (SUITE.recorded.yaml), and then see no write for
// a second. Where Swell must do better than Karmada, a case states its own expectations.
//
// Compared are the labels and annotations of templates and bindings, and each binding's finalizers,
// owner and spec. Left out are status and the keys under swell.io.
package conformance
