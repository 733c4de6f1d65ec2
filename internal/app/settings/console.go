package settings

import "github.com/spf13/pflag"

// Console holds the values of ConsoleFlags.
type Console struct {
	Address, Cert, Key string
	BehindProxy        bool
	ReplayLimit        int
}

// ConsoleFlags are for the web console and its API.
func (s *Settings) ConsoleFlags(f *pflag.FlagSet) {
	c := &s.Console
	c.ReplayLimit = 500_000
	f.Var(checked(&c.Address, checkAddress), "console-address", "where to serve the console and its API, as HOST:PORT")
	f.StringVar(&c.Cert, "console-tls-cert", "",
		"a `file` with the console's certificate, which is reloaded when it changes")
	f.StringVar(&c.Key, "console-tls-key", "", "the key `file` of that certificate")
	f.BoolVar(&c.BehindProxy, "console-behind-proxy", false,
		"a proxy provides TLS, so the console may serve plain HTTP on any address")
	f.Var(between(&c.ReplayLimit, 0, 1e9), "console-replay-limit",
		"the most events that the console replays for a past moment or a plan")
}

// Server holds the values of ServerFlags.
type Server struct{ URL, CA string }

// ServerFlags tell a reading command which console to ask.
func (s *Settings) ServerFlags(f *pflag.FlagSet) {
	f.StringVar(&s.Server.URL, "server", "", "ask the console at this `URL`, with the kubeconfig's credentials")
	f.StringVar(&s.Server.CA, "server-ca", "",
		"a `file` with the authority of the console's certificate, unless that is a public one or the hub's")
}
