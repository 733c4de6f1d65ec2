# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: resourceinterpretercustomizations.config.karmada.io
spec:
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterCustomization
    listKind: ResourceInterpreterCustomizationList
    plural: resourceinterpretercustomizations
    shortNames:
    - ric
    singular: resourceinterpretercustomization
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.apiVersion
      name: Target-API-Version
      type: string
    - jsonPath: .spec.target.kind
      name: Target-Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ResourceInterpreterCustomization holds Lua rules that interpret
          one kind of template.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: 'CustomizationSpec is the spec of a ResourceInterpreterCustomization:
              Lua rules for one kind.'
            properties:
              customizations:
                description: Customizations holds at most one script per operation.
                properties:
                  componentResource:
                    description: ComponentResource defines GetComponents(object),
                      which returns the parts of a workload.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  dependencyInterpretation:
                    description: DependencyInterpretation defines GetDependencies(object),
                      which returns the objects it needs.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  healthInterpretation:
                    description: HealthInterpretation defines InterpretHealth(observed),
                      which says whether a copy is healthy.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaResource:
                    description: ReplicaResource defines GetReplicas(object), which
                      returns a count and what one replica needs.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaRevision:
                    description: ReplicaRevision defines ReviseReplica(object, replicas),
                      which sets a member's share.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  retention:
                    description: Retention defines Retain(desired, observed), which
                      keeps what the member has set.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusAggregation:
                    description: StatusAggregation defines AggregateStatus(object,
                      items), which sums the copies' status up.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusReflection:
                    description: StatusReflection defines ReflectStatus(observed),
                      which returns what a binding shows of a copy.
                    properties:
                      luaScript:
                        description: LuaScript is Lua 5.1 source that defines the
                          operation's function.
                        type: string
                    required:
                    - luaScript
                    type: object
                type: object
              target:
                description: Target is the kind that the rules interpret.
                properties:
                  apiVersion:
                    description: APIVersion is a group and version, such as apps/v1.
                    type: string
                  kind:
                    description: Kind is spelt as in the objects themselves, such
                      as Deployment.
                    type: string
                required:
                - apiVersion
                - kind
                type: object
            required:
            - customizations
            - target
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
