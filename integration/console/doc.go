// Package console tests the web console and its API on a real hub, real members and a real Chromium.
package console
