// Package broker reaches NATS: an external one, or the one that `swell up` embeds.
package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// An Address says where NATS is and how to authenticate.
type Address struct {
	// URL may list several servers, separated by commas.
	URL   string
	Token string
	// Credentials, NKey, CA, Cert and Key name files.
	Credentials, NKey string
	CA, Cert, Key     string
}

// The files that `swell up` keeps in its data folder for commands to find it by.
const (
	URLFile   = "nats.url"
	TokenFile = "nats.token"
)

// ErrCannotWrite says that the embedded server has to be replaced.
var ErrCannotWrite = errors.New("the embedded NATS cannot write")

// CommandClient is the sort of client that the commands and the console are.
const CommandClient = "cli"

// Inbox gives each sort of client its own reply subjects, so that NATS's permissions can keep others from reading them.
func Inbox(prefix, client string) nats.Option {
	return nats.CustomInboxPrefix("_INBOX." + prefix + "." + client)
}

// Local returns the address of the server that `swell up` embeds in a data folder.
func Local(dir string) (Address, error) {
	address, err := os.ReadFile(filepath.Join(dir, URLFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Address{}, fmt.Errorf("no Swell with an embedded NATS runs in %s: "+
			"start `swell up` there, or give --data-dir or --nats-url", dir)
	} else if err != nil {
		return Address{}, err
	}
	token, err := os.ReadFile(filepath.Join(dir, TokenFile))
	return Address{URL: strings.TrimSpace(string(address)), Token: strings.TrimSpace(string(token))}, err
}

// String gives the address without the passwords that a URL may hold.
func (a Address) String() string {
	var hosts []string
	for server := range strings.SplitSeq(a.URL, ",") {
		if u, err := url.Parse(strings.TrimSpace(server)); err == nil && u.Host != "" {
			hosts = append(hosts, u.Host)
		} else {
			hosts = append(hosts, server[strings.LastIndex(server, "@")+1:])
		}
	}
	return strings.Join(hosts, ",")
}

// Dial connects under a name that NATS shows in its monitoring. After that, it reconnects without limit.
func Dial(a Address, name string, extra ...nats.Option) (*nats.Conn, error) {
	opts := append([]nats.Option{
		nats.Name(name), nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(5 * time.Second),
		// What is published while NATS is away fails at once, and does not arrive late.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				slog.Warn("lost NATS; reconnecting", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { slog.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("NATS reports an error", "error", err)
		}),
	}, extra...)
	if a.Token != "" {
		opts = append(opts, nats.Token(a.Token))
	}
	if a.Credentials != "" {
		opts = append(opts, nats.UserCredentials(a.Credentials))
	}
	if a.NKey != "" {
		nkey, err := nats.NkeyOptionFromSeed(a.NKey)
		if err != nil {
			return nil, fmt.Errorf("--nats-nkey: %w", err)
		}
		opts = append(opts, nkey)
	}
	if a.CA != "" {
		opts = append(opts, nats.RootCAs(a.CA))
	}
	if a.Cert != "" || a.Key != "" {
		opts = append(opts, nats.ClientCert(a.Cert, a.Key))
	}
	conn, err := nats.Connect(a.URL, opts...)
	var badURL *url.Error
	switch {
	case errors.As(err, &badURL):
		return nil, fmt.Errorf("--nats-url is not a URL (%w): write it as nats://HOST:PORT", badURL.Err)
	case errors.Is(err, nats.ErrAuthorization):
		return nil, fmt.Errorf("NATS at %v refuses the credentials: "+
			"check --nats-token, --nats-creds or --nats-nkey", a)
	case err != nil:
		return nil, fmt.Errorf("cannot reach NATS at %v (%w): check that it runs, and --nats-url", a, err)
	}
	return conn, nil
}
