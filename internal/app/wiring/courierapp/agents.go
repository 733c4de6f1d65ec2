package courierapp

import (
	"errors"
	"fmt"
	"net"

	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/service/courier"
)

// CheckAbsent refuses the gateway's settings, for a `swell up` that runs no courier.
func CheckAbsent(s *settings.Settings) error {
	if s.Gateway.Address != "" {
		return errors.New("--agent-address needs --deliver")
	}
	_, err := agentsConfig(s)
	return err
}

// agentsConfig checks the settings of the gateway.
func agentsConfig(all *settings.Settings) (courier.Agents, error) {
	s := all.Gateway
	agents := courier.Agents{Address: s.Address, URL: s.URL, Silence: s.Silence}
	switch {
	case s.Address == "" && s.URL+s.CA != "":
		return agents, errors.New(
			"--agent-url and --agent-ca need --agent-address, where the courier listens for agents")
	case s.Address == "":
		return agents, nil
	}
	// The courier listens later, and would only keep trying.
	listener, err := net.Listen("tcp", s.Address) //nolint:noctx // It does not block.
	if err != nil {
		return agents, fmt.Errorf("cannot listen for agents (%w): give another --agent-address", err)
	}
	listener.Close()
	if agents.URL == "" {
		if listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
			return agents, errors.New(
				"--agent-address names no host that agents could call: give --agent-url too, as wss://HOST:PORT")
		}
		agents.URL = "wss://" + s.Address
	}
	if all.NATS.URL != "" {
		agents.Prefix = all.Log.Prefix
	}
	if s.CA != "" {
		agents.Trusted, err = readCertificates(s.CA)
	}
	return agents, err
}

// readCertificates leaves out whatever else the file has, such as a private key.
func readCertificates(path string) ([]byte, error) {
	certificates, err := cert.CertsFromFile(path)
	if err != nil {
		return nil, fmt.Errorf("--agent-ca: %w", err)
	}
	return cert.EncodeCertificates(certificates...)
}
