package formats

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/broker"
)

// bulky are the kinds whose objects would make a sample large, or tell of the machine.
const bulky = "apiextensions.k8s.io;apiregistration.k8s.io;discovery.k8s.io;" +
	"flowcontrol.apiserver.k8s.io;networking.k8s.io;v1/Endpoints"

// record runs `swell up` on the examples, and saves what it stored as a sample.
func record(t *testing.T, sample string) {
	t.Helper()
	root, err := rig.Root()
	rig.Must(t, err)
	hub, data := rig.StartHub(t), t.TempDir()
	args := []string{"up", "--kubeconfig", hub.Front().Kubeconfig, "--data-dir", data,
		"--skipped-propagating-apis", bulky, "--shard-count=2", "--normal-events"}
	up := rig.Start(t, "swell", args...).AwaitReady()

	examples, err := filepath.Glob(filepath.Join(root, "deployments", "examples", "*.yaml"))
	rig.Must(t, err)
	for _, file := range examples {
		text, err := os.ReadFile(file)
		rig.Must(t, err)
		hub.Create(strings.Split(string(text), "\n---\n")...)
	}
	hub.AwaitCount(rig.Bindings, "shop", 3)
	hub.AwaitCount(rig.ClusterBindings, "", 1)
	// After a restart the log has resumed watches, and Pebble has tables beside its journal.
	up.Stop()
	up = rig.Start(t, "swell", args...).AwaitReady()
	addRarerMessages(hub)
	rig.Eventually(t, func() error {
		return rig.Want("work left", up.Metric("swell_matcher_backlog_keys")+up.Metric("swell_matcher_lag_events"), 0)
	})
	rig.Eventually(t, func() error {
		return rig.Want("a baseline is complete", len(baselines(t, data)), 1)
	})

	address, err := broker.Local(data)
	rig.Must(t, err)
	rig.Must(t, os.MkdirAll(sample, 0o750))
	rig.Swell(t, "export", "--data-dir", data, "-o", filepath.Join(sample, exportFile))
	up.Stop()
	for _, folder := range folders {
		pack(t, filepath.Join(data, folder), filepath.Join(sample, folder+".zip"),
			address.Token, root, filepath.Dir(data))
	}
}

// addRarerMessages causes a dependency, a Secret, a compressed body and a deletion.
func addRarerMessages(hub *rig.Hub) {
	hub.Patch(rig.Bindings, "shop/web-deployment", `spec: {clusters: [{name: east, replicas: 1}]}`)
	hub.Await(rig.Bindings, "shop/web-settings-configmap", "spec.requiredBy.0.name", "web-deployment")
	hub.Create(
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: empty}}`,
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: large}, data: {text: %s}}`,
			largeText),
		rig.Deployment("shop", "old"))
	hub.AwaitCount(rig.Bindings, "shop", 6)
	hub.Delete(rig.Deployments, "shop/old")
	hub.AwaitCount(rig.Bindings, "shop", 5)
}

// pack archives a folder, in whose files none of the private texts may occur.
func pack(t *testing.T, dir, archive string, private ...string) {
	t.Helper()
	var packed bytes.Buffer
	w, files := zip.NewWriter(&packed), os.DirFS(dir)
	rig.Must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		for _, text := range private {
			if bytes.Contains(content, []byte(text)) {
				return fmt.Errorf("%s holds %q", name, text)
			}
		}
		file, err := w.Create(name)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}))
	rig.Must(t, w.Close())
	rig.Must(t, os.WriteFile(archive, packed.Bytes(), 0o600))
}
