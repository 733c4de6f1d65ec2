package debug

import (
	"context"
	"io"
	"math"
	"path/filepath"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
	"github.com/swell-io/swell/internal/service/console"
)

type uiCommand struct {
	*session
	address string
	noOpen  bool
}

func ui(env Env) *cobra.Command {
	c := &uiCommand{}
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the web console in your browser",
		Long: `Serve the web console on loopback, and open it in your browser. It runs until it is interrupted.

It shows what the other commands would show you: through a console's API with your kubeconfig's rights,
all of the log with --data-dir or --nats-url, or an export with --log.
Its address has a key, without which nobody else on this machine gets in.`,
		Example: `  swell ui
  swell ui --server https://swell.example.com
  swell ui --log bug.zip`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	cmd.Flags().StringVar(&c.address, "address", "127.0.0.1:0", "where to listen, on loopback; port 0 takes a free one")
	cmd.Flags().BoolVar(&c.noOpen, "no-open", false, "only print the address")
	return cmd
}

func (c *uiCommand) run(ctx context.Context, _ []string) error {
	// The budget is there so that the pages of one moment share a replay.
	if err := c.openWith(query.Observer{}, query.NewBudget(math.MaxUint64)); err != nil {
		return err
	}
	// Bad credentials should show here, and not in the browser.
	if _, err := c.service.About(ctx, query.AboutRequest{}); err != nil {
		return err
	}
	source := "the whole log"
	if client, remote := c.service.(*httpapi.Client); remote {
		source = "your rights at " + client.URL
	} else if c.file != "" {
		source = filepath.Base(c.file)
	}
	local, err := console.ListenLocally(ctx, c.address, c.service, source)
	if err != nil {
		return err
	}
	defer local.Close()
	c.printf("The console is at %s\n", local.URL)
	if err := c.out.Flush(); err != nil {
		return err
	}
	if !c.noOpen {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		// Some openers return only once the browser has ended. If there is none, the address is printed.
		go func() { _ = browser.OpenURL(local.URL) }()
	}
	<-ctx.Done()
	return nil
}
