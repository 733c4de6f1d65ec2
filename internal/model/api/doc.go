// Package api holds the part of Karmada's API that Swell speaks: the schemas from which its CRDs
// are generated, and one Policy and one Binding that stand for both scopes of each.
package api
