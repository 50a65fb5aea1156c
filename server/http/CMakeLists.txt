add_directory_library(shadecast_session shadecast_registry shadecast_storage shadecast_client_web
                      PkgConfig::websockets PkgConfig::ssl PkgConfig::crypto)
