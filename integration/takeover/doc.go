// Package takeover takes a hub over from Karmada and hands it back.
//
// One story (story_test.go) is played twice. CI plays it on a recording of a hub that Karmada settled, with a
// stand-in for Karmada's scheduler and binding controller. scripts/takeover-test plays it beside Karmada's own
// programs, and can make the recordings anew.
package takeover
