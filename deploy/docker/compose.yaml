# One GPU, through NVIDIA's container runtime, published on this host's loopback only.
name: shadecast
services:
  shadecast:
    image: shadecast
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    environment:
      SHADECAST_TOKEN: ${SHADECAST_TOKEN:?set it to a long random text}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, graphics, utility]
volumes:
  data:
