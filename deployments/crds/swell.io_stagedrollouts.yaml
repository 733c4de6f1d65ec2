# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: stagedrollouts.swell.io
spec:
  group: swell.io
  names:
    kind: StagedRollout
    listKind: StagedRolloutList
    plural: stagedrollouts
    singular: stagedrollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.revision
      name: Revision
      type: integer
    - jsonPath: .status.stable
      name: Stable
      type: integer
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: StagedRollout has the state of the rollouts of a workload. Swell
          makes it, and `swell rollout` steers it.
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
            description: RolloutSpec is what `swell rollout` asks for.
            properties:
              paused:
                description: Paused keeps further members from getting the revision.
                  Those that have it are still judged.
                type: boolean
              request:
                description: Request is carried out once.
                properties:
                  id:
                    description: ID tells it from the one before.
                    maxLength: 64
                    minLength: 1
                    type: string
                  revision:
                    description: Revision is the newest that its sender has seen.
                      It is refused if there is a newer one.
                    format: int64
                    type: integer
                  stage:
                    description: Stage is the one to approve.
                    maxLength: 63
                    type: string
                  to:
                    description: To is the revision to undo to. Zero stands for the
                      one before.
                    format: int64
                    type: integer
                  verb:
                    description: A RolloutVerb is what a request asks for.
                    enum:
                    - Promote
                    - PromoteFull
                    - Retry
                    - Abort
                    - Undo
                    type: string
                required:
                - id
                - revision
                - verb
                type: object
            type: object
          status:
            description: RolloutStatus is written by Swell alone.
            properties:
              blocked:
                description: Blocked says why its policy cannot work. No further member
                  gets a revision meanwhile.
                type: string
              format:
                format: int32
                type: integer
              history:
                description: History has the revisions, from the oldest to the newest.
                items:
                  description: A Revision is one version of all that shapes a rollout's
                    copies.
                  properties:
                    created:
                      format: date-time
                      type: string
                    number:
                      format: int64
                      type: integer
                    objects:
                      items:
                        description: A RevisedObject is one template in a revision.
                        properties:
                          dependency:
                            description: Dependency says that it is here only because
                              another object needs it.
                            type: boolean
                          digest:
                            description: Digest is that of the template when it was
                              last seen with this content.
                            type: string
                          name:
                            description: An ObjectName is KIND.GROUP/NAME, of a template
                              in the rollout's namespace.
                            type: string
                          needs:
                            items:
                              description: An ObjectName is KIND.GROUP/NAME, of a
                                template in the rollout's namespace.
                              type: string
                            type: array
                          restart:
                            description: Restart is the number of the last revision
                              that changed one of its ConfigMaps or Secrets.
                            format: int64
                            type: integer
                          snapshot:
                            description: Snapshot is the number of the revision that
                              first had this content, and so names its snapshot.
                            format: int64
                            type: integer
                        required:
                        - name
                        - snapshot
                        type: object
                      type: array
                    outcome:
                      description: Outcome is the phase that it has or, for an earlier
                        one, that it ended in.
                      type: string
                  required:
                  - number
                  - objects
                  type: object
                type: array
              message:
                description: Message says what it waits for, or why it has stopped.
                type: string
              observedRequest:
                description: ObservedRequest is the ID of the last request, and Refusal
                  why that was not carried out.
                type: string
              phase:
                description: A RolloutPhase says how the newest revision stands. Package
                  rollout has the transitions.
                type: string
              policy:
                description: Policy names the policy that it follows.
                type: string
              recording:
                description: Recording says that there is a newer edit, which is about
                  to become a revision.
                type: boolean
              refusal:
                type: string
              revision:
                description: Revision is the newest, and Stable the last that all
                  members were given. Zero stands for none.
                format: int64
                type: integer
              stable:
                format: int64
                type: integer
              stages:
                description: Stages are the policy's, for the newest revision.
                items:
                  description: StageStatus is one stage of the newest revision.
                  properties:
                    approved:
                      type: boolean
                    members:
                      description: Members are those that should have any of the workloads.
                      items:
                        description: A RolloutMember is one member of a stage.
                        properties:
                          began:
                            format: date-time
                            type: string
                          message:
                            type: string
                          name:
                            type: string
                          phase:
                            description: A MemberPhase says how a member stands with
                              the newest revision.
                            type: string
                          replicas:
                            description: Replicas is what it was to run then. A change
                              of that begins the deadline anew.
                            format: int32
                            type: integer
                          revision:
                            description: Revision is the one that it is to run. With
                              none, it keeps what it has.
                            format: int64
                            type: integer
                          since:
                            description: Since is when it entered its phase, and Began
                              when its progress deadline began.
                            format: date-time
                            type: string
                        required:
                        - name
                        - phase
                        type: object
                      type: array
                    name:
                      type: string
                    phase:
                      description: A StagePhase says how far a stage has come.
                      type: string
                  required:
                  - name
                  - phase
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
