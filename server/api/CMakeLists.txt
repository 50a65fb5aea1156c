add_directory_library(shadecast_session shadecast_storage)
target_link_options(shadecast_api INTERFACE LINKER:-u,server_methods,-u,scene_methods,-u,view_methods,-u,render_methods,-u,team_methods,-u,saved_view_methods)
