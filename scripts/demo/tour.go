package main

const (
	in      = "kubectl get -n shop --kubeconfig "
	web     = " deploy/web -o custom-columns=NAME:.metadata.name,REPLICAS:.spec.replicas,IMAGE:..image"
	needs   = " configmap/web-settings secret/web-key -o custom-columns=KIND:.kind,NAME:.metadata.name,DATA:.data"
	carried = "ConfigMap web-settings map[CURRENCY:EUR] Secret web-key map[API_KEY:ZXhhbXBsZQ==]"
)

var setUp = []step{
	{command: "swell install"},
	{command: "swell join east --cluster-kubeconfig east.yaml"},
	{command: "swell join west --cluster-kubeconfig west.yaml"},
}

var tour = []step{
	{command: "kubectl apply -f examples"},
	{command: "kubectl wait --for=condition=Ready clusters --all", want: []string{"cluster.cluster.karmada.io/east condition met", "cluster.cluster.karmada.io/west condition met"}},

	{"The four replicas of web are divided, and each member has its own image.", in + "east.yaml" + web, []string{"web 2 east.example.com/nginx:1.27"}},
	{"", in + "west.yaml" + web, []string{"web 2 west.example.com/nginx:1.27"}},
	{"No policy selects its ConfigMap and its Secret. They follow it.", in + "east.yaml" + needs, []string{carried}},
	{"", in + "west.yaml" + needs, []string{carried}},
	{"The hub sums the members' status. They have no nodes, so their pods are made and never become ready.", "kubectl get -n shop deploy", []string{"basket 0/1 1 0", "web 0/4 4 0"}},
}

// mistake is left out of `make dev`, whose user gets the fleet as the tour showed it.
var mistake = []step{
	{"Someone mistypes a label, and web leaves the west.", "kubectl label -n shop deploy/web tier=fornt --overwrite", nil},
	{"", in + "west.yaml deploy,secret", []string{"No resources found in shop namespace."}},
	{"Why?", "swell why -n shop deploy/web", []string{"shop/everything-else holds it", "it requires tier=front, and the label is tier=fornt"}},
}
