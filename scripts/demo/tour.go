package main

import _ "embed" // For careful.yaml.

// The parts of the tour's commands. A member's kubeconfig goes after in.
const (
	in   = "kubectl get -n shop --kubeconfig "
	web  = " deploy/web -o custom-columns=NAME:.metadata.name,REPLICAS:.spec.replicas,IMAGE:..image"
	deps = " configmap/web-settings secret/web-key -o custom-columns=KIND:.kind,NAME:.metadata.name,DATA:.data"
	pods = " pods -o custom-columns=POD:.metadata.name,APP:.metadata.labels.app," +
		"READY:.status.containerStatuses[*].ready,PHASE:.status.phase,NODE:.spec.nodeName"

	depsArrived = "ConfigMap web-settings map[CURRENCY:EUR] Secret web-key map[API_KEY:ZXhhbXBsZQ==]"
	webIsReady  = "web true Running"
)

var setUp = []step{
	{command: "swell install"},
	{command: "swell join east --cluster-kubeconfig east.yaml"},
}

// joinWest needs the address that a running Swell stores at the hub.
var joinWest = step{
	say:     "The hub pushes to east. It gets no credentials of west, whose agent calls the hub instead.",
	command: "swell join west --pull --join-file west.join",
}

const runAgent = "swell-agent --join-file west.join --kubeconfig west.yaml"

var tour = []step{
	{command: "kubectl apply -f examples"},
	{
		command: "kubectl wait --for=condition=Ready clusters --all",
		want: []string{
			"cluster.cluster.karmada.io/east condition met", "cluster.cluster.karmada.io/west condition met",
		},
	},
	{
		command: "kubectl get clusters -o custom-columns=NAME:.metadata.name,MODE:.spec.syncMode",
		want:    []string{"east Push west Pull"},
	},
	{
		say:     "The four replicas of web are divided, and each member has its own image.",
		command: in + "east.yaml" + web, want: []string{"web 2 east.example.com/nginx:1.27"},
	},
	{command: in + "west.yaml" + web, want: []string{"web 2 west.example.com/nginx:1.27"}},
	{
		say:     "No policy selects its ConfigMap and its Secret. They follow it.",
		command: in + "east.yaml" + deps, want: []string{depsArrived},
	},
	{command: in + "west.yaml" + deps, want: []string{depsArrived}},
	{
		say:     "The hub shows the members' status.",
		command: "kubectl get -n shop deploy", want: []string{"basket 1/1 1 1", "web 4/4 4 4"},
	},
	{
		say:     "The pods are ready in both members.",
		command: in + "east.yaml" + pods, want: []string{"basket true Running", webIsReady},
	},
	{command: in + "west.yaml" + pods, want: []string{webIsReady}},
}

//go:embed careful.yaml
var careful []byte

// badRelease and mistake are left out of `make dev`, whose user gets the fleet as the tour showed it.
var badRelease = []step{
	{say: "From now on an edit of web goes to east first.", command: "kubectl apply -f careful.yaml"},
	{command: "swell rollout status -n shop deploy/web", want: []string{"was in every member already"}},
	{say: "Someone releases an image that crashes.", command: "kubectl set image -n shop deploy/web *=crash"},
	{command: "swell rollout status -n shop deploy/web", want: []string{"revision 2 is rolled back,"}, fails: true},
	{
		say:     "East is back on the old image, and west has never had the new one.",
		command: in + "east.yaml" + web, want: []string{"web 2 east.example.com/nginx:1.27"},
	},
	{command: in + "west.yaml replicasets -o custom-columns=IMAGE:..image", want: []string{"west.example.com/nginx:1.27"}},
	{
		say:     "The template is still as it was released, so its owner takes that back.",
		command: "kubectl set image -n shop deploy/web *=nginx:1.27",
	},
	{command: "swell rollout history -n shop deploy/web",
		want: []string{"RolledBack", "Complete (stable) Deployment.apps/web"}},
	{command: "kubectl delete -f careful.yaml"},
}

var mistake = []step{
	{
		say:     "Someone mistypes a label, and web leaves the west.",
		command: "kubectl label -n shop deploy/web tier=fornt --overwrite",
	},
	{command: in + "west.yaml deploy,pods,secret", want: []string{"No resources found in shop namespace."}},
	{
		say:     "Why?",
		command: "swell why -n shop deploy/web",
		want: []string{
			"shop/everything-else holds it", "it requires tier=front, and the label is tier=fornt", "readyReplicas=4,",
		},
	},
}
